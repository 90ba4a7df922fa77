// Builds a table from the data that tables.py sends. Values become text nodes, so they cannot be markup.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) if (value != null) made.setAttribute(name, value)
  made.append(...children)
  return made
}

const buttons = (labels, key) => labels.map((label) => element("button", { "data-action": label, "data-on": key }, label))

// The data comes column by column. A row is its place in them.
function parsedTable(json) {
  const table = JSON.parse(json)
  const dropped = new Set(table.dropped)
  return { ...table, rows: table.keys.map((key, place) => ({ key, place, dropped: dropped.has(place) })) }
}

function contents({ kind, tones, ...column }, { key, place }) {
  const [value, bar] = [column.value[place], column.bar?.[place]]
  if (value == null) return []
  if (kind === "rendered") return [parsed(value)]
  if (kind === "buttons") return buttons(value, key)
  if (kind === "chips") return value.map((text) => element("span", { class: `chip ${tones[text] ?? ""}` }, text))
  if (bar == null) return [value]
  return [value, element("span", { class: "bar" }, element("i", { style: `width: ${bar}%` }))]
}

function secondLine({ kind, ...column }, { key, place }) {
  const below = column.below?.[place]
  if (!below?.length) return []
  return [kind === "buttons" ? element("div", { class: "choose" }, ...buttons(below, key)) : element("small", {}, below)]
}

function rowOf({ columns, pickable }, row) {
  const cellOf = (column) => {
    const attributes = { class: column.classes, "data-title": column.title }
    return element("td", attributes, ...contents(column, row), ...secondLine(column, row))
  }
  const attributes = { [pickable ? "data-key" : "data-row"]: row.key, class: row.dropped ? "dropped" : null }
  return element("tr", attributes, ...columns.map(cellOf))
}

function tableOf(table, rows, order) {
  const headings = table.columns.map(({ title, classes }, place) => {
    const sort = order?.column !== place ? null : order.sign > 0 ? "ascending" : "descending"
    return element("th", { scope: "col", class: classes, "aria-sort": sort }, element("button", {}, title))
  })
  const head = element("thead", {}, element("tr", {}, ...headings))
  const body = element("tbody", {}, ...rows.map((row) => rowOf(table, row)))
  const region = { role: "region", "aria-label": table.title, tabindex: 0, style: `--height: ${table.height}px` }
  const drawn = element("table", { "aria-rowcount": table.rows.length + 1 }, head, body)
  return element("div", { class: "scroll list", ...region }, drawn)
}

function sorted({ rows, columns }, { column, sign }) {
  const words = new Intl.Collator(undefined, { numeric: true })
  const { kind, sort, value, below } = columns[column]
  const said = (text) => (kind === "rendered" ? parsed(text).textContent : String(text))
  const valueOf = ({ place }) => sort?.[place] ?? `${said(value[place] ?? "")} ${below?.[place] ?? ""}`.trim()
  const compare = ([a], [b]) => {
    if (a === "" || b === "") return (a === "") - (b === "") // blanks last, either way
    return sign * (isNaN(a - b) ? words.compare(a, b) : a - b)
  }
  return rows.map((row) => [valueOf(row), row]).sort(compare).map(([, row]) => row)
}

// The rows in the order that they had `before`, with new ones last.
function unmoved(rows, before) {
  const places = new Map(before.map(({ key }, place) => [key, place]))
  const placeOf = ({ key }) => places.get(key) ?? before.length
  return [...rows].sort((a, b) => placeOf(a) - placeOf(b))
}
