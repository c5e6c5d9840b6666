"""Edits constexprs and options where they are set: a launch, an autotuner or a pipeline entry."""

from tritonpipe.fixes.analysis.sites import Site, autotune_configs
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites.configs.autotuner import AutotunerEditor
from tritonpipe.fixes.rewrites.configs.editor import ConfigEditor
from tritonpipe.fixes.rewrites.configs.launch import LaunchEditor
from tritonpipe.fixes.rewrites.configs.pipeline_entry import PipelineEntryEditor


def editor_for(site: Site) -> ConfigEditor | Unfixable:
    """The editor for a site's config, or why there is none. The kernel may still be editable."""
    try:
        if not site.is_launched:
            return PipelineEntryEditor(site)
        configs = autotune_configs(site.function)
        return AutotunerEditor(site, configs) if configs else LaunchEditor(site)
    except Unfixable as refusal:
        return refusal
