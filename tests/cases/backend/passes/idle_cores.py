from tritonpipe.analysis import Pass


class IdleCores(Pass):
    """A launch has fewer programs than the chip has cores."""

    name = "idle-cores"
    reads = "listing"

    def run(self, unit):
        for launch in unit.launches:
            if launch.programs < unit.target.chip.cores and "tt.store" in unit.inputs[0].text:
                yield self.finding(launch.site, f"{unit.target.chip.product} has idle cores")
