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
    selection.choose(address.get("at") ?? (job.findings[0] && placeName(job.findings[0])));
  } else {
    // Kept, so that its filters and sorting are as the reader left them.
    main.replaceChildren((home.view ??= overview()));
  }
  scrollTo(0, job ? 0 : home.scroll);
}

addEventListener("hashchange", route);
route();
