"""Every command of `brishti`."""

from app import terminal
from app.alerts import commands as alerts_commands
from app.areas import commands as areas_commands
from app.backups import commands as backups_commands
from app.cli import serve
from app.forecasts import commands as forecasts_commands
from app.guidance import commands as guidance_commands
from app.imports import commands as imports_commands
from app.keys import commands as keys_commands
from app.models import commands as models_commands
from app.places import commands as places_commands
from app.quality import commands as quality_commands

commands = terminal.command_line("Rainfall forecasts from a gauge network's daily reports.")
commands.command("serve")(serve.serve)
commands.command("forecast")(forecasts_commands.forecast)
commands.command("import")(imports_commands.import_files)
commands.command("export")(imports_commands.export)
commands.command("completeness")(imports_commands.completeness)
commands.command("backup")(backups_commands.backup)
commands.command("restore")(backups_commands.restore)
commands.command("simulate")(places_commands.write_simulated)
commands.command("drill")(alerts_commands.run_drill)
commands.add_typer(imports_commands.commands, name="imports")
commands.add_typer(guidance_commands.commands, name="guidance")
commands.add_typer(alerts_commands.rules, name="rules")
commands.add_typer(places_commands.stations, name="stations")
commands.add_typer(areas_commands.commands, name="areas")
commands.add_typer(keys_commands.commands, name="keys")
commands.add_typer(quality_commands.commands, name="flags")
commands.add_typer(models_commands.commands, name="models")
