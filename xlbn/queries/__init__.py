"""Each question, checked and answered once. Python, the sheet and the commands only convert."""
