// Brings what is on the screen into line with a fresh copy, touching only what differs.
// So whatever stays keeps its focus, caret, scroll, selected text and open menu.

// What a node is about. One is never turned into another, or a click could land on the wrong patient.
function identity(node) {
  if (!node.dataset) return node.nodeName
  const { key, row, action, submit, on } = node.dataset
  const region = node.role === "region" && node.ariaLabel
  return JSON.stringify([node.nodeName, node.getAttribute("id"), key, row, action, submit, on, region])
}

function morph(parent, fresh) {
  const spare = new Map()
  for (const node of parent.childNodes) {
    const name = identity(node)
    spare.has(name) ? spare.get(name).push(node) : spare.set(name, [node])
  }
  const wanted = [...fresh.childNodes].map((node) => update(spare.get(identity(node))?.shift(), node))
  for (const node of [...spare.values()].flat()) node.remove()
  let next = parent.firstChild
  for (const node of wanted) node === next ? (next = next.nextSibling) : parent.insertBefore(node, next)
}

function update(old, fresh) {
  if (!old) return fresh
  if (old.isEqualNode(fresh)) return old
  if (!old.attributes) return Object.assign(old, { nodeValue: fresh.nodeValue })
  if (old.localName === "details") fresh.open = old.open
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name)
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value)
  morph(old, fresh)
  return old
}

const parsed = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content
