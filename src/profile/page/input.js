// @ts-check
// Turns the mouse, touch, keys and buttons into commands for the timeline.
"use strict";

/** A press that moves fewer pixels than this is a click. */
const DRAG_THRESHOLD = 4;

/** @param {Timeline} timeline */
function bindCommands(timeline) {
  /** @type {{keys: string[], button?: string, run: () => void}[]} */
  const commands = [
    { keys: ["+", "=", "w"], button: "zoom-in", run: () => timeline.zoom(2) },
    { keys: ["-", "_", "s"], button: "zoom-out", run: () => timeline.zoom(0.5) },
    { keys: ["a"], button: "pan-left", run: () => timeline.view.pan(-0.25) },
    { keys: ["d"], button: "pan-right", run: () => timeline.view.pan(0.25) },
    { keys: ["g"], button: "fit-gpu", run: () => timeline.fitGpuWork() },
    { keys: ["0"], button: "fit-all", run: () => timeline.fitEverything() },
    { keys: ["z"], run: () => timeline.fitSelection() },
    { keys: ["arrowleft"], run: () => timeline.step(-1, 0) },
    { keys: ["arrowright"], run: () => timeline.step(1, 0) },
    { keys: ["arrowup"], run: () => timeline.step(0, -1) },
    { keys: ["arrowdown"], run: () => timeline.step(0, 1) },
    { keys: ["home"], run: () => timeline.step(-Infinity, 0) },
    { keys: ["end"], run: () => timeline.step(Infinity, 0) },
    { keys: ["enter"], run: () => timeline.follow() },
    { keys: ["escape"], run: () => timeline.select(null) },
  ];
  for (const command of commands) if (command.button) byId(command.button).addEventListener("click", command.run);
  timeline.scroller.addEventListener("keydown", (event) => {
    const command = commands.find(({ keys }) => keys.includes(event.key.toLowerCase()));
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    timeline.unhover();
    command.run();
  });
}

/** @param {Timeline} timeline */
function bindWheel(timeline) {
  const { view, scroller } = timeline;
  /** @param {WheelEvent} event */
  const turn = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      view.pan(((event.deltaX || event.deltaY) * pixels) / view.width);
    } else if (event.ctrlKey || event.metaKey || document.activeElement === scroller) {
      // A pinch on a touchpad arrives as many small turns with Ctrl.
      const doublings = clamp(-event.deltaY * pixels * (event.ctrlKey ? 0.015 : 0.005), -0.7, 0.7);
      view.zoom(2 ** doublings, timeline.timeAt(event));
    } else {
      // Someone who is only scrolling down the page is not caught by the timeline.
      return;
    }
    event.preventDefault();
  };
  byId("plot").addEventListener("wheel", turn, { passive: false });
}

/** @param {Timeline} timeline */
function bindPointer(timeline) {
  const { view, scroller, highlights } = timeline;
  const plot = byId("plot");
  /** @type {{x: number, y: number, time: number, scrollTop: number, zooms: boolean, moved: boolean} | null} */
  let press = null;
  const release = () => {
    press = highlights.dragged = null;
    plot.classList.remove("dragging");
    timeline.repaint();
  };

  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    const { clientX: x, clientY: y, shiftKey: zooms } = event;
    press = { x, y, time: timeline.timeAt(event), scrollTop: scroller.scrollTop, zooms, moved: false };
    plot.setPointerCapture(event.pointerId);
    scroller.focus({ preventScroll: true });
  });
  plot.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    if (!press) return timeline.hover(event);
    press.moved ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) >= DRAG_THRESHOLD;
    if (!press.moved) return;
    const time = timeline.timeAt(event);
    if (press.zooms) {
      highlights.dragged = { from: Math.min(press.time, time), to: Math.max(press.time, time) };
      timeline.unhover();
    } else {
      plot.classList.add("dragging");
      view.pan((press.time - time) / view.length);
      scroller.scrollTop = press.scrollTop + press.y - event.clientY;
    }
  });
  plot.addEventListener("pointerup", (event) => {
    if (!press || !event.isPrimary) return;
    if (highlights.dragged) view.fit(highlights.dragged);
    else if (!press.moved) timeline.select(timeline.markAt(event));
    release();
  });
  plot.addEventListener("pointercancel", release);
  plot.addEventListener("pointerleave", () => timeline.unhover());
  plot.addEventListener("dblclick", () => timeline.fitSelection());
}

/** @param {View} view */
function bindMinimap(view) {
  const minimap = byId("minimap");
  /** @param {PointerEvent} event */
  const centre = (event) => {
    const { from, to } = view.whole;
    view.place(from + (event.offsetX / view.width) * (to - from), 0.5, view.length);
  };
  minimap.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    minimap.setPointerCapture(event.pointerId);
    centre(event);
  });
  minimap.addEventListener("pointermove", (event) => {
    if (minimap.hasPointerCapture(event.pointerId)) centre(event);
  });
}

async function copyRange() {
  try {
    await navigator.clipboard.writeText(byId("range").textContent ?? "");
    byId("copy-range").textContent = say("page_copied");
  } catch {
    getSelection()?.selectAllChildren(byId("range"));
    byId("copy-range").textContent = say("page_press_to_copy");
  }
}

/** @param {Timeline} timeline */
function bindInput(timeline) {
  bindCommands(timeline);
  bindWheel(timeline);
  bindPointer(timeline);
  bindMinimap(timeline.view);
  byId("copy-range").addEventListener("click", copyRange);
  closeWhenLeft(byId("help"));
}
