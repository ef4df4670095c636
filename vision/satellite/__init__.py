"""Find ships in satellite scenes: `scene.open_scene`, then `detector.find_ships`."""
