"""The console's pages about canaries, agents and reviews. interverse_site.urls says who may use each."""
