// Draws the view that the address names.

const main = document.querySelector("main");
let [visits, pendingSave] = [0, null];

async function route() {
  clearTimeout(pendingSave);
  const [visit, saved, focus] = [++visits, history.state, document.activeElement.id];
  const job = report.jobs[Number.parseInt(address.get("job"))];
  const view = job ? await jobView(job) : overview();
  if (visit !== visits) return;
  main.replaceChildren(view.element);
  document.title = job ? jobName(job) : "tritonpipe report";
  scrollTo(0, 0);
  view.start();
  if (saved) position.restore(saved);
  // So that Enter on "Next" can be pressed again.
  else if (job && focus) document.getElementById(focus)?.focus({ preventScroll: true });
}

// Browsers limit how often the history may change.
function saveSoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(position.save, 150);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("scroll", saveSoon, { capture: true });
addEventListener("click", position.save, { capture: true });
addEventListener("beforeunload", position.save);
route();
