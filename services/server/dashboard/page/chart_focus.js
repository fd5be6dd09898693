// Makes the tooltips of a chart's bars readable by touch and by keyboard. A chart is one tab stop,
// and the arrow keys move between its bars.

/** @param {Element} parent */
const barsIn = (parent) =>
  /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(".track .bar")]);

/** @param {Element} chart @param {HTMLElement} from @param {string} key */
function neighbour(chart, from, key) {
  const bars = barsIn(chart);
  if (from === chart) return bars[0];
  if (key === "ArrowLeft" || key === "ArrowRight")
    return bars[bars.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  const rows = [...chart.querySelectorAll(".row")].map(barsIn).filter((row) => row.length > 0);
  const row = rows[rows.findIndex((row) => row.includes(from)) + (key === "ArrowUp" ? -1 : 1)];
  return row?.filter((bar) => bar.offsetLeft <= from.offsetLeft).at(-1) ?? row?.[0];
}

/** @param {HTMLElement} view @param {HTMLElement} caption Shows the focused bar's tooltip. */
export function enableChartFocus(view, caption) {
  view.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement) || !target.closest(".chart[tabindex]")) return;
    caption.textContent = target.title || "Use the arrow keys to read each bar.";
    caption.hidden = false;
  });
  view.addEventListener("focusout", () => (caption.hidden = true));
  view.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!(target instanceof HTMLElement) || !key.startsWith("Arrow") || event.altKey) return;
    const chart = target.closest(".chart[tabindex]");
    if (!chart) return;
    event.preventDefault();
    neighbour(chart, target, key)?.focus();
  });
}
