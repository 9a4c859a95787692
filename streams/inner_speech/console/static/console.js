// Keys, and a scan's progress. Every page works without this.

const all = (selector) => [...document.querySelectorAll(selector)];

function move(step) {
  const stops = all("a.row, .cue");
  const here = document.activeElement;
  const at = stops.findIndex((stop) => stop.contains(here));
  const ahead = stops.findIndex(
    (stop) => here.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const next = ahead < 0 ? stops.length : ahead;
  stops[at >= 0 ? at + step : step > 0 ? next : next - 1]?.focus();
}

// A verdict cannot be changed, so its key only chooses the button, and Enter presses it.
function choose(key) {
  const here = document.activeElement;
  const within = here.closest(".cue") ?? here.closest(".timeline > li:has(.cue)") ?? document;
  const target = within.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (target) target.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input")) {
    const leaves = key === "Escape" || (key === "Enter" && target.name === "note");
    if (!leaves || event.isComposing) return;
    target.blur();
    target.closest(".cue")?.focus();
    return;
  }
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "/") document.getElementById("find").select();
  else if (/^[hnm]$/.test(key)) choose(key);
  else if (/^[sbt]$/.test(key)) document.querySelector(`a[aria-keyshortcuts="${key}"]`)?.click();
  else return;
  event.preventDefault();
});

// A second press would be refused, and its refusal would hide that the first was taken.
addEventListener("submit", (event) => {
  if (!event.target.matches(".verdict")) return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => all(".verdict").forEach((form) => (form.ariaBusy = null)));

// The page stays as it is meanwhile, since a reload could swallow a click on Stop.
async function follow(progress) {
  const address = location.pathname + location.search;
  let leaving = false;
  for (const kind of ["submit", "beforeunload"]) addEventListener(kind, () => (leaving = true));
  for (;;) {
    const answer = await fetch(address, { method: "HEAD" }).catch(() => null);
    if (leaving) return;
    if (answer?.status !== 202) return location.replace(address);
    const percent = answer.headers.get("scan-percent");
    if (percent) progress.value = percent;
  }
}
all("progress").forEach(follow);
