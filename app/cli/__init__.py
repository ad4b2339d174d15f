"""`brishti`."""

from app import terminal
from app.cli import keys, records, serve

commands = terminal.command_line("Rainfall forecasts from a gauge network's daily reports.")
commands.command("serve")(serve.serve)
commands.command("import")(records.import_observations)
commands.command("simulate")(records.write_simulated)
commands.add_typer(records.stations, name="stations")
commands.add_typer(keys.commands, name="keys")


def main() -> None:
    terminal.run(commands)
