// Loads the chart library while nobody is doing anything, since that holds up the page for a second.

const PAUSE = 2000

export default function ({ data }) {
  const stop = new AbortController()
  let timer
  const wait = () => {
    clearTimeout(timer)
    timer = setTimeout(() => (stop.abort(), import(new URL(data.script, location.origin))), PAUSE)
  }
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(type, wait, { capture: true, passive: true, signal: stop.signal })
  }
  document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href: data.script }))
  wait()
}
