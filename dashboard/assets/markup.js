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

function redraw(root, html) {
  const scrolled = root.querySelector(".scroll")?.scrollTop
  const active = root.getRootNode().activeElement
  const focused = root.contains(active)
  const button = [...root.querySelectorAll("button")].indexOf(active)
  const count = shown(root)
  Object.assign(root, { html, rows: [], unread: [] })
  const withoutRows = html.replace(BODY, (_, before, rows) => ((root.unread = rows.match(/<tr[^]*?<\/tr>/g) ?? []), before))
  root.replaceChildren(parsed(withoutRows))
  arrange(root, count)
  root.querySelector(".scroll")?.addEventListener("scroll", ({ target }) => {
    if (target.scrollHeight - target.scrollTop < 3 * target.clientHeight) fill(root, shown(root) + AT_ONCE)
  })
  if (scrolled) root.querySelector(".scroll")?.scrollTo({ top: scrolled })
  root.querySelectorAll("button")[button]?.focus({ preventScroll: true })
  return focused && button < 0
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".root")
  const refocus = root.html !== data.html && redraw(root, data.html)
  const chosen = select(root, data.selected)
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
  root.onclick = ({ target }) => {
    const heading = target.closest("th button")?.closest("th")
    const button = target.closest("[data-action]")
    const row = target.closest("[data-key]")
    if (heading) {
      root.order = { column: heading.cellIndex, sign: heading.ariaSort === "ascending" ? -1 : 1 }
      arrange(root, shown(root))
    } else if (button) {
      setTriggerValue("clicked", { action: button.dataset.action, key: button.dataset.on })
    } else if (row) pick(row)
  }
  root.onkeydown = (event) => {
    const row = event.target
    if (!row.matches("[data-key]")) return
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row }[event.key]
    if (!next) return
    event.preventDefault()
    pick(next)
  }
  return () => root.listening.abort()
}
