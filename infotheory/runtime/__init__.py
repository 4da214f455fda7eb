"""What both packages need to run: threads, the compiler, progress and display."""
