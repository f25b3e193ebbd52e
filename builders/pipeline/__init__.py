"""The build: map each segment, reduce without the texts, write the dataset."""
