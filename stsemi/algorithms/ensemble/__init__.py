"""The stacked ensemble behind `AutoSelfTraining`: feature transforms, members and stacking."""
