// Shows HTML that the server has escaped, or a table's data. Tables sort here; picks and actions go back by id.
// It runs after morph.js and table.js, as one module.

const AT_ONCE = 30 // laying out a thousand rows takes half a second, so the rest follow the scrollbar

const laidOut = (root) => root.querySelector(".list tbody")?.rows.length ?? 0

function fill(root, count) {
  const more = root.rows.slice(laidOut(root), count)
  if (!more.length) return
  root.querySelector(".list tbody").append(...more.map((row) => rowOf(root.table, row)))
  mark(root, root.selected)
}

function mark(within, key) {
  const rows = [...within.querySelectorAll("[data-key]")]
  const chosen = rows.find((row) => row.dataset.key === key)
  for (const row of rows) {
    if (row.ariaCurrent || row === chosen) row.ariaCurrent = row === chosen ? "true" : null
    const stop = row === (chosen ?? rows[0]) ? 0 : -1 // one tab stop; arrows move within the list
    if (row.getAttribute("tabindex") !== String(stop)) row.tabIndex = stop
  }
  return chosen
}

const select = (root, key) => mark(root, (root.selected = key))

function receive(root, { html, table }) {
  const before = root.table
  Object.assign(root, { html, table: table && parsedTable(table) })
  if (!table) return void (root.rows = [])
  const heading = ({ title, columns }) => JSON.stringify([title, columns[root.order?.column]?.title])
  if (!before || heading(before) !== heading(root.table)) root.order = null // another list starts unsorted
  const isHeld = root.order && globalThis.hospflowLive?.holding // somebody is working down the list
  root.rows = isHeld ? unmoved(arranged(root), root.rows) : arranged(root)
}

const arranged = ({ table, order }) => (order ? sorted(table, order) : table.rows)

function content(root, key) {
  if (!root.table) return parsed(root.html)
  // The row that has the focus stays laid out, however far down it has moved.
  const count = Math.max(laidOut(root), AT_ONCE, key ? root.rows.findIndex((row) => row.key === key) + 1 : 0)
  return element("div", {}, tableOf(root.table, root.rows.slice(0, count), root.order))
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

// Runs `change`, and puts back what the user had open in any part that it had to build anew.
function keepingOpen(root, active, change) {
  const form = root.querySelector("form:popover-open")
  const caret = active?.selectionStart == null ? null : [active.selectionStart, active.selectionEnd]
  const folds = new Map([...root.querySelectorAll("details[id]")].map(({ id, open }) => [id, open]))
  change()
  for (const fold of root.querySelectorAll("details[id]")) fold.open = folds.get(fold.id) ?? fold.open
  if (!form || form.matches(":popover-open")) return
  const reopened = [...root.querySelectorAll("form")].find((other) => draftKey(other) === draftKey(form))
  if (!reopened) return
  reopened.showPopover({ source: root.querySelector(`[popovertarget="${reopened.id}"]`) })
  resume(reopened, active?.name)
  if (caret) reopened.elements[active.name]?.setSelectionRange(...caret)
}

function redraw(root) {
  const focus = () => root.getRootNode().activeElement
  const active = root.contains(focus()) ? focus() : null
  const { key, row } = active?.closest("tr")?.dataset ?? {}
  const button = [...root.querySelectorAll("button")].indexOf(active)
  const isFirst = !root.querySelector(".scroll")
  const wasChoosing = active?.closest("tr")?.querySelector(".choose")
  const fresh = content(root, key ?? row)
  mark(fresh, root.selected)
  keepingOpen(root, active, () => morph(root, fresh))
  if (isFirst) reveal(root.querySelector("tr:has(.choose)"))
  if (!active || root.contains(focus())) return
  const heir = button >= 0 ? successor([...root.querySelectorAll("button")], active, button) : mark(root, root.selected)
  ;(active.isConnected ? active : heir)?.focus({ preventScroll: true })
  if (!wasChoosing) reveal(focus()?.closest("tr:has(.choose)"))
}

function show(root) {
  const { data } = root
  if (root.sent !== (data.table ?? data.html)) {
    root.sent = data.table ?? data.html
    receive(root, data)
    redraw(root)
  }
  const isNewPick = data.selected && data.selected !== root.selected
  if (isNewPick) fill(root, root.rows.findIndex((row) => row.key === data.selected) + AT_ONCE)
  const chosen = select(root, data.selected)
  if (isNewPick) reveal(chosen)
}

// News waits while a button is held down, or the row could move before it is let go.
function showUnlessPressed(root, data, signal) {
  root.data = data
  root.isOwed = root.isPressed
  if (!root.isPressed) show(root)
  const release = () => {
    root.isPressed = false
    if (root.isOwed) setTimeout(show, 0, root) // after the click
    root.isOwed = false
  }
  root.onpointerdown = ({ button }) => void (root.isPressed = button === 0)
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, release, { signal })
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".root")
  root.listening?.abort()
  root.listening = new AbortController()
  showUnlessPressed(root, data, root.listening.signal)

  const pick = (row) => {
    select(root, row.dataset.key).focus()
    root.data = { ...root.data, selected: row.dataset.key }
    setTriggerValue("clicked", { key: row.dataset.key })
  }
  // The browser's own search, and its print, see only the rows that are laid out.
  const fillAll = ({ type, key, ctrlKey, metaKey }) => {
    if (type === "beforeprint" || (key === "f" && (ctrlKey || metaKey))) fill(root, Infinity)
  }
  for (const type of ["keydown", "beforeprint"]) addEventListener(type, fillAll, { signal: root.listening.signal })
  const onScroll = ({ target }) => {
    if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) fill(root, laidOut(root) + AT_ONCE)
  }
  root.addEventListener("scroll", onScroll, { capture: true, signal: root.listening.signal })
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
    const heading = target.closest(".list th button")?.closest("th")
    const button = target.closest("[data-action]")
    const row = target.closest("[data-key]")
    if (heading) {
      const sign = { ascending: -1, descending: 0 }[heading.ariaSort] ?? 1 // a third click: the list's own order
      root.order = sign ? { column: heading.cellIndex, sign } : null
      root.rows = arranged(root)
      redraw(root)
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
