"""From a picture's file to its pixels, place, time and perceptual hash."""
