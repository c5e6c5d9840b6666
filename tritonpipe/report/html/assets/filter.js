// What the reader has narrowed the report to.

const JOB_CHOICES = ["kernel", "target", "status"];

const settingsOf = (job) => `${job.config} ${job.variant}`.toLowerCase().split(" ");
const configKeys = unique(report.jobs.flatMap(settingsOf).map((pair) => pair.split("=")[0]));

const findingText = (finding) =>
  [finding.rule, finding.message, ...[finding, ...finding.related].map(placeName)].join(" ");

// A test of a job and its text. `num_warps=1` is a whole setting, so it does not match 16.
// Its key may be the end of one, as in `warps=1`.
function wordTest(word) {
  const [key, value] = word.split("=");
  if (!value || !configKeys.some((known) => known.endsWith(key))) {
    return (_, text) => text.includes(word);
  }
  const isWhole = configKeys.includes(key);
  const matches = (setting) => (isWhole ? setting === word : setting.endsWith(word));
  return (job) => job != null && settingsOf(job).some(matches);
}

// Settings may be pasted from Python, as in `BLOCK = 128, num_warps=4`.
const wordsOf = (search) =>
  search
    .toLowerCase()
    .replace(/\s*=\s*/g, "=")
    .split(/,?\s+|,$|,(?=\w+=)/)
    .filter(Boolean);

// The filter that the address holds.
class Filter {
  #chosen = Object.fromEntries([...JOB_CHOICES, "severity"].map((key) => [key, address.get(key)]));
  #words = wordsOf(address.get("search") ?? "").map(wordTest);

  get isOn() {
    return this.#words.length > 0 || Object.values(this.#chosen).some(Boolean);
  }

  #allows(keys, item) {
    return keys.every((key) => !this.#chosen[key] || this.#chosen[key] === item[key]);
  }

  #hasWords(job, text) {
    if (this.#words.length === 0) return true;
    const all = `${job ? `${jobName(job)} ${job.config}` : ""} ${text}`.toLowerCase();
    return this.#words.every((test) => test(job, all));
  }

  // A finding with no job, such as a failed test, may still have a target.
  #hasOccurrence({ job, finding }) {
    return (
      this.#allows(JOB_CHOICES, job ?? finding) &&
      this.#allows(["severity"], finding) &&
      this.#hasWords(job, findingText(finding))
    );
  }

  #hasJob(job) {
    if (!this.#allows(JOB_CHOICES, job)) return false;
    if (!this.#chosen.severity && this.#hasWords(job, "")) return true;
    return job.findings.some((finding) => this.#hasOccurrence({ job, finding }));
  }

  jobs() {
    return ranked(report.jobs.filter((job) => this.#hasJob(job)));
  }

  // Each is told by the first of its occurrences that match, so its figures are that job's.
  problems() {
    return report.problems.flatMap((problem) => {
      const kept = problem.occurrences.filter((occurrence) => this.#hasOccurrence(occurrence));
      const jobs = unique(kept.map(({ job }) => job).filter(Boolean));
      return kept.length > 0 ? [{ ...problem, ...kept[0], occurrences: kept, jobs }] : [];
    });
  }

  // A test belongs to no job, so only its target and its words are matched.
  tests() {
    const text = (test) => `${test.name} ${test.target} ${test.outcome} ${test.reason}`;
    return report.tests.filter(
      (test) => this.#allows(["target"], test) && this.#hasWords(null, text(test)),
    );
  }
}

function filterBar(redraw) {
  const choice = (name, everything, values) => {
    const chosen = address.get(name);
    // A link from another report may name what this one lacks. It must be seen to be undone.
    const options = unique([...values, chosen].filter(Boolean));
    return html(
      "select",
      { name, "aria-label": name, hidden: options.length < 2 && !chosen },
      html("option", { value: "" }, everything),
      options.map((value) => html("option", { value, selected: value === chosen }, value)),
    );
  };
  const ofJobs = (key) => report.jobs.map((job) => job[key]);
  const placeholder = "Filter by kernel, rule, file, message, or a setting such as num_warps=4";
  const value = address.get("search");
  const oninput = ({ target }) => (address.set({ [target.name]: target.value }), redraw());
  return html(
    "search",
    { class: "filters", oninput },
    html("input", { type: "search", name: "search", value, placeholder, "aria-label": "filter" }),
    choice("kernel", "All kernels", ofJobs("kernel")),
    choice("target", "All targets", ofJobs("target")),
    choice("status", "Any status", ofJobs("status")),
    choice("severity", "Any severity", SEVERITIES),
  );
}
