"""What does a run compute on? The device, the precision and the memory."""
