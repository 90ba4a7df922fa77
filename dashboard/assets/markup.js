// Shows HTML rendered and escaped on the server. Tables sort here; picks and actions go back by id.

const AT_ONCE = 30 // laying out a thousand rows takes half a second, so the rest follow the scrollbar
const BODY = /(class="scroll[^]*?<tbody>)([^]*?)(?=<\/tbody>)/

const parsed = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content

// A row stays text, in `unread`, until it is shown or sorted.
function read(root, count) {
  root.rows.push(...parsed(root.unread.splice(0, count - root.rows.length).join("")).children)
  return root.rows.slice(0, count)
}

function fill(root, count) {
  const body = root.querySelector(".scroll tbody")
  body?.append(...read(root, count).slice(body.rows.length))
  select(root, root.selected)
}

function arrange(root, count) {
  const table = root.querySelector(".scroll table")
  if (!table) return
  if (root.order) {
    const { column, sign } = root.order
    const value = (row) => row.cells[column]?.dataset.sort ?? row.cells[column]?.textContent ?? ""
    const words = new Intl.Collator(undefined, { numeric: true })
    const compare = (a, b) => {
      if (a === "" || b === "") return (a === "") - (b === "") // blanks last, either way
      return sign * (isNaN(a - b) ? words.compare(a, b) : a - b)
    }
    read(root, Infinity)
    root.rows.sort((a, b) => compare(value(a), value(b)))
    for (const cell of table.tHead.rows[0].cells) {
      cell.ariaSort = cell.cellIndex !== column ? null : sign > 0 ? "ascending" : "descending"
    }
  }
  table.ariaRowCount = root.rows.length + root.unread.length + 1
  table.tBodies[0].replaceChildren()
  fill(root, count)
}

const shown = (root) => Math.max(root.querySelector(".scroll tbody")?.rows.length ?? 0, AT_ONCE)

function select(root, key) {
  root.selected = key
  const rows = [...root.querySelectorAll("[data-key]")]
  const chosen = rows.find((row) => row.dataset.key === key)
  for (const row of rows) {
    if (row.ariaCurrent || row === chosen) row.ariaCurrent = row === chosen ? "true" : null
    const stop = row === (chosen ?? rows[0]) ? 0 : -1 // one tab stop; arrows move within the list
    if (row.getAttribute("tabindex") !== String(stop)) row.tabIndex = stop
  }
  return chosen
}

// Scrolls the list, never the page, just far enough to show the row.
function reveal(row) {
  const list = row?.closest("tbody")?.closest(".scroll")
  if (!list) return
  const { offsetTop, offsetHeight } = row
  const under = offsetTop - (list.querySelector("thead")?.offsetHeight ?? 0)
  list.scrollTop = Math.min(under, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight))
}

// The same button if it is still there, else the first about the same thing, else whichever took its place.
function successor(buttons, { dataset: { action, on } }, place) {
  const about = buttons.filter((button) => on && button.dataset.on === on)
  return about.find((button) => button.dataset.action === action) ?? about[0] ?? buttons[place]
}

// What is typed in a form outlasts a redraw and a look at another patient, until it is saved.
const drafts = (globalThis.hospflowDrafts ??= new Map())
const draftKey = ({ dataset }) => dataset.submit + dataset.on
const fields = (form) => Object.fromEntries(new FormData(form))

function resume(form, field) {
  for (const [name, value] of Object.entries(drafts.get(draftKey(form)) ?? {})) form.elements[name].value = value
  ;(form.elements[field] ?? form.elements[0]).focus()
}

function redraw(root, html) {
  const open = root.querySelector("form:popover-open")
  const before = root.querySelector(".scroll")
  const scrolled = before?.scrollTop
  const active = root.getRootNode().activeElement
  const focused = root.contains(active)
  const button = [...root.querySelectorAll("button")].indexOf(active)
  const count = shown(root)
  Object.assign(root, { html, rows: [], unread: [] })
  const withoutRows = html.replace(BODY, (_, head, rows) => ((root.unread = rows.match(/<tr[^]*?<\/tr>/g) ?? []), head))
  root.replaceChildren(parsed(withoutRows))
  const list = root.querySelector(".scroll")
  const isSameList = list?.ariaLabel === before?.ariaLabel // under a new title it starts at the top, unsorted
  if (!isSameList) root.order = null
  arrange(root, count)
  list?.addEventListener("scroll", ({ target }) => {
    if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) fill(root, shown(root) + AT_ONCE)
  })
  if (scrolled && isSameList) list.scrollTop = scrolled
  if (button >= 0) successor([...root.querySelectorAll("button")], active, button)?.focus({ preventScroll: true })
  if (!before) reveal(root.querySelector("tr:has(.choose)"))
  else if (button >= 0) reveal(root.getRootNode().activeElement?.closest("tr"))
  const reopened = open && [...root.querySelectorAll("form")].find((form) => draftKey(form) === draftKey(open))
  if (reopened) {
    reopened.showPopover({ source: root.querySelector(`[popovertarget="${reopened.id}"]`) })
    resume(reopened, active?.name)
  }
  return focused && button < 0
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".root")
  const refocus = root.html !== data.html && redraw(root, data.html)
  const isNewPick = data.selected && data.selected !== root.selected
  if (isNewPick) {
    const ahead = root.unread.findIndex((row) => row.includes(`data-key="${data.selected}"`))
    if (ahead >= 0) fill(root, root.rows.length + ahead + AT_ONCE)
  }
  const chosen = select(root, data.selected)
  if (isNewPick) reveal(chosen)
  if (refocus) chosen?.focus({ preventScroll: true })

  const pick = (row) => {
    select(root, row.dataset.key).focus()
    setTriggerValue("clicked", { key: row.dataset.key })
  }
  // The browser's own search, and its print, see only the rows that are laid out.
  const fillAll = ({ type, key, ctrlKey, metaKey }) => {
    if (type === "beforeprint" || (key === "f" && (ctrlKey || metaKey))) fill(root, Infinity)
  }
  root.listening?.abort()
  root.listening = new AbortController()
  for (const type of ["keydown", "beforeprint"]) addEventListener(type, fillAll, { signal: root.listening.signal })
  root.oninput = ({ target: { form } }) => drafts.set(draftKey(form), fields(form))
  const onToggle = ({ target, newState }) => {
    if (target.matches("form:popover-open") && newState === "open" && !target.matches(":focus-within")) resume(target)
  }
  root.addEventListener("toggle", onToggle, { capture: true, signal: root.listening.signal })
  root.onsubmit = (event) => {
    event.preventDefault()
    const form = event.target
    if (!form.matches(":popover-open")) return // already sent
    const key = JSON.stringify([...JSON.parse(form.dataset.on), fields(form)])
    setTriggerValue("clicked", { action: form.dataset.submit, key })
    drafts.delete(draftKey(form))
    form.hidePopover()
    form.reset()
  }
  root.onclick = ({ target, detail: clicks }) => {
    const heading = target.closest("th button")?.closest("th")
    const button = target.closest("[data-action]")
    const row = target.closest("[data-key]")
    if (heading) {
      const sign = { ascending: -1, descending: 0 }[heading.ariaSort] ?? 1 // a third click: the list's own order
      root.order = sign ? { column: heading.cellIndex, sign } : null
      redraw(root, root.html)
    } else if (button) {
      if (clicks > 1) return // a double click's second half could land on the button that came in its place
      setTriggerValue("clicked", { action: button.dataset.action, key: button.dataset.on })
    } else if (row && !(clicks > 1 && row.dataset.key !== root.selected)) pick(row)
  }
  root.onkeydown = (event) => {
    const row = event.target
    if (row.form) event.stopPropagation() // the page's shortcuts cannot tell that this is typing
    if (!row.matches("[data-key]")) return
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row }[event.key]
    if (!next) return
    event.preventDefault()
    pick(next)
  }
  return () => root.listening.abort()
}
