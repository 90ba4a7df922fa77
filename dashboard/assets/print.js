// Prints a sheet from a frame of its own, so that the page around it stays off the paper.

// A sheet's `<div data-chart="title">` takes a copy of the page's chart of that title, scaled to its width.
function copyChart(place) {
  const charts = [...document.querySelectorAll('[data-testid="stPlotlyChart"]')]
  const layers = charts.find((chart) => chart.ariaLabel === place.dataset.chart)?.querySelectorAll(".main-svg") ?? []
  for (const layer of layers) {
    const copy = place.appendChild(layer.cloneNode(true))
    copy.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`)
  }
}

export default function ({ data }) {
  if (document.getElementById("print-sheet")?.dataset.job === data.job) return
  document.getElementById("print-sheet")?.remove()
  const frame = Object.assign(document.createElement("iframe"), { id: "print-sheet", title: "Print sheet" })
  frame.dataset.job = data.job
  frame.sandbox = "allow-modals allow-same-origin"
  frame.style = "position: fixed; width: 0; height: 0; border: 0; visibility: hidden"
  frame.srcdoc = data.html
  frame.onload = () => {
    for (const place of frame.contentDocument.querySelectorAll("[data-chart]")) copyChart(place)
    frame.contentWindow.addEventListener("afterprint", () => setTimeout(() => frame.remove(), 60_000))
    frame.contentWindow.print()
  }
  document.body.append(frame)
}
