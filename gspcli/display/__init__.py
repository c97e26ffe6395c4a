"""What people look at: messages, terminal views, plots and the manual."""
