// The tests that ran with their kernels in the emulator.

const OUTCOMES = { failed: "error", "not-run": "error", skipped: "skipped", passed: "ok" };

function testsCard(tests, isFiltered) {
  const order = (test) => Object.keys(OUTCOMES).indexOf(test.outcome);
  const launches = (test) =>
    Object.entries(test.launches)
      .map(([kind, times]) => `${digits(times)} as ${kind}`)
      .join(", ");
  const columns = [
    {
      title: "Outcome",
      value: order,
      cell: ({ outcome }) => badge(OUTCOMES[outcome], outcome.replace("-", " ")),
    },
    {
      title: "Test",
      kind: "wide",
      value: (test) => test.name,
      cell: (test) => [
        breakable(test.name),
        aside(prose(test.reason)),
        folded("It printed", test.output),
      ],
    },
    { title: "Target", value: (test) => test.target },
    { title: "Launches", value: launches, cell: (test) => launches(test) || muted("none") },
  ];
  const rows = tests.toSorted((a, b) => order(a) - order(b));
  const totals = isFiltered
    ? ["Launches ran in the emulator, not on a device."]
    : report.testTotals;
  const hint = muted(totals.map((line) => html("p", {}, line)));
  return card("Tests", hint, sortableTable("tests", columns, rows));
}
