// Asks for a new run of the page when the server has news, at a moment that disturbs nobody.

const ASK_EVERY = 2000
const PAUSE = 800 // after a key or a press, before the page may run
const IDLE = 45_000 // after any movement, before a list may take its new order
const REST = 20_000 // how old a page may get while the server is busy

export default function ({ parentElement, data, setTriggerValue }) {
  const live = (globalThis.hospflowLive ??= start())
  const button = parentElement.querySelector("button")
  button.hidden = !data.held
  button.onclick = () => setTriggerValue("reorder", true)
  if (data.version !== live.page?.version) live.updated = Date.now()
  live.page = { ...data, button, send: setTriggerValue }
}

function focused(root = document) {
  const element = root.activeElement
  return element?.shadowRoot ? focused(element.shadowRoot) : element
}

function start() {
  let [moved, pressed] = [Date.now(), 0]
  const live = {
    get holding() {
      return Date.now() - moved < IDLE || Boolean(focused()?.form)
    },
  }
  const on = (types, note) => types.forEach((type) => addEventListener(type, note, { capture: true, passive: true }))
  on(["pointermove", "wheel"], () => (moved = Date.now()))
  on(["pointerdown", "pointerup", "keydown", "input"], () => (moved = pressed = Date.now()))

  const isRunning = () => document.querySelector("[data-test-script-state]")?.dataset.testScriptState !== "notRunning"
  const hasDialog = () => document.querySelector("[data-testid=stDialog]") // a full run would close it
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms))

  async function look() {
    const { page } = live
    if (document.hidden || !page?.button.isConnected) return
    const response = await fetch(page.address, { signal: AbortSignal.timeout(5 * ASK_EVERY) })
    const { version, busy } = await response.json()
    if (version === page.version && (live.holding || !page.held)) return
    if (busy && Date.now() - live.updated < REST) return sleep(ASK_EVERY)
    while (isRunning() || hasDialog() || Date.now() - pressed < PAUSE) await sleep(100)
    if (live.page.version !== page.version || !page.button.isConnected) return // her own click has brought it
    live.updated = Date.now()
    live.page.send(live.holding ? "news" : "reorder", true)
  }

  ;(async () => {
    for (;;) {
      await sleep(ASK_EVERY)
      await look().catch(() => {}) // a lost server or an ended session is announced elsewhere
    }
  })()
  return live
}
