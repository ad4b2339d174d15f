"""Alert rules, alerts and their CAP messages, replays and drills."""
