"""Every command of `brishti`."""

from app import terminal
from app.cli import alerts, backups, flags, forecast, imports, keys, models, records, serve

commands = terminal.command_line("Rainfall forecasts from a gauge network's daily reports.")
commands.command("serve")(serve.serve)
commands.command("forecast")(forecast.forecast)
commands.command("import")(imports.import_files)
commands.command("export")(imports.export)
commands.command("completeness")(imports.completeness)
commands.command("backup")(backups.backup)
commands.command("restore")(backups.restore)
commands.command("simulate")(records.write_simulated)
commands.command("drill")(alerts.run_drill)
commands.add_typer(imports.commands, name="imports")
commands.add_typer(alerts.rules, name="rules")
commands.add_typer(records.stations, name="stations")
commands.add_typer(keys.commands, name="keys")
commands.add_typer(flags.commands, name="flags")
commands.add_typer(models.commands, name="models")
