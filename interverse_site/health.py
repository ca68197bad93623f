"""`/health`: whether the site and its database answer."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from evidence.models import Project


@login_not_required
@never_cache
@require_safe
def health(_request: HttpRequest) -> JsonResponse:
    """For a load balancer or a monitor. It needs no login, so it tells nothing else."""
    try:
        Project.objects.exists()
    except Error:
        connection.close()
        return JsonResponse({"status": "the database cannot be read"}, status=503)
    return JsonResponse({"status": "ok"})
