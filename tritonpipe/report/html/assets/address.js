// The address holds the whole view, so that it can be reloaded, shared, and gone back to.

const address = {
  get: (key) => new URLSearchParams(location.hash.slice(1)).get(key),

  // The position in `names` of the one that the address names.
  choice(key, names, otherwise = 0) {
    const index = names.indexOf(address.get(key));
    return index < 0 ? otherwise : index;
  },

  with(changes) {
    const values = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value == null || value === "") values.delete(key);
      else values.set(key, value);
    }
    return `#${values}`;
  },

  // Records a choice within a view. It adds no step for the back button.
  set(changes) {
    if (address.with(changes) === address.with({})) return;
    history.replaceState(history.state, "", address.with(changes));
    for (const link of document.querySelectorAll("[data-changes]")) {
      link.href = address.with(JSON.parse(link.dataset.changes));
    }
  },
};

// The attributes of a link that changes these parts of the address, and keeps the rest.
const linkTo = (changes) => ({
  href: address.with(changes),
  "data-changes": JSON.stringify(changes),
});

const jobLink = (job, place) => linkTo({ job: job.index, at: place ? placeName(place) : null });

// How far the reader has scrolled, and what has the focus, are kept in the history.
const position = {
  save() {
    const panes = [...document.querySelectorAll("[data-pane]")].map((pane) => [
      pane.dataset.pane,
      pane.scrollLeft,
      pane.scrollTop,
    ]);
    history.replaceState({ top: scrollY, panes, focus: document.activeElement.id }, "");
  },

  restore({ top, panes, focus }) {
    for (const [name, x, y] of panes) {
      document.querySelector(`[data-pane="${name}"]`)?.scrollTo(x, y);
    }
    if (focus) document.getElementById(focus)?.focus({ preventScroll: true });
    scrollTo(0, top);
  },
};
