INSTALLED_APPS = ["signals", "evidence", "canaries", "hooks", "interverse_site"]
SECRET_KEY = ""
USE_TZ = True
