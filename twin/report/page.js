// Draws a report's figures to fit the window or the paper. `common` is the layout that they share.
const TITLE_PX = 56;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A figure is drawn afresh at each width, since Plotly's own resizing keeps the old room for the legend.
function draw(figure) {
  const {data, layout} = JSON.parse(figure.querySelector("script").textContent);
  const plot = figure.querySelector(".plot");
  const swipes = matchMedia("(pointer: coarse), (max-width: 600px)").matches;  // then a drag scrolls the page
  const whole = {...structuredClone(common), ...layout, width: plot.clientWidth, dragmode: swipes ? false : "zoom"};
  Plotly.newPlot(plot, data, whole, {displayModeBar: false, showTips: false, showAxisDragHandles: !swipes});
  const legend = plot.querySelector(".legend .bg")?.getBBox().height;
  if (legend) Plotly.relayout(plot, {height: whole.height + legend, "margin.t": whole.margin.t + legend});
  figure.querySelector("button").onclick = () => save(figure, plot);
}

// The file has no caption beside it, so it gets one of its own.
function save(figure, plot) {
  const [caption, context] = all("figcaption span, figcaption small", figure), {data, layout} = plot;
  const title = {text: caption.innerHTML, subtitle: {text: context.innerHTML}, x: 0.01, y: 1, yanchor: "top", pad: {t: 12}};
  const margin = {...layout.margin, t: layout.margin.t + TITLE_PX};
  const name = [document.querySelector("h1"), caption, context].map(part => part.textContent).join(" ");
  const filename = name.replace(/[^\p{L}\p{N}=%+]+/gu, "-").replace(/^-|-$/g, "");
  const size = {width: Math.max(layout.width, 700), height: layout.height + TITLE_PX};
  Plotly.downloadImage({data, layout: {...layout, ...size, title, margin}}, {format: "svg", filename, ...size});
}

let drawnWidth;
function fit() {
  if (document.body.clientWidth === drawnWidth) return;
  drawnWidth = document.body.clientWidth;
  all("figure").forEach(draw);
  for (const box of all(".scroll")) {
    box.previousElementSibling.hidden = box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight;
  }
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(fit, 100);
});
addEventListener("beforeprint", () => {
  all("details").forEach(details => details.open = true);
  document.body.classList.add("printing");
  fit();
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  fit();
});
// Choosing a condition in one section chooses it in all.
addEventListener("change", ({target}) => {
  for (const select of all("select").filter(select => [...select.options].some(option => option.value === target.value))) {
    select.value = target.value;
    const section = select.closest("section"), figures = section.querySelector(".figures");
    all(".plot", figures).forEach(plot => Plotly.purge(plot));
    figures.replaceChildren(all("template", section)[select.selectedIndex].content.cloneNode(true));
    all("figure", figures).forEach(draw);
  }
});
fit();
