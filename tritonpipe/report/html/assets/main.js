// The address picks the view, so the back button works and a link can name a job and a line.

const main = document.querySelector("main");
const home = { view: null, scroll: 0 };

function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  const job = report.jobs[Number.parseInt(address.get("job"))];
  if (home.view?.isConnected) home.scroll = scrollY;
  if (job) {
    const selection = new Selection();
    main.replaceChildren(jobView(job, selection));
    const [mostSevere] = job.findings.toSorted((a, b) => severityOrder(b) - severityOrder(a));
    selection.choose(address.get("at") ?? (mostSevere && placeName(mostSevere)));
  } else {
    // Kept, so that its filters and sorting are as the reader left them.
    main.replaceChildren((home.view ??= overview()));
  }
  document.title = job ? `${familyName(job)} ${job.variant}` : "tritonpipe report";
  scrollTo(0, job ? 0 : home.scroll);
}

addEventListener("hashchange", route);
route();
