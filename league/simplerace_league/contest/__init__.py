"""The competition: entries, phases, standings, finals, the export and its check."""
