import json

import click

from tritonpipe.config.schema import json_schema


@click.command()
def command() -> None:
    """Print the JSON Schema of pipeline files, for editors."""
    click.echo(json.dumps(json_schema(), indent=2))
