from urllib.parse import unquote

from django import template

from canaries.admin.feedback import ENTERED

register = template.Library()


@register.simple_tag(takes_context=True)
def entered(context: template.RequestContext, action: str) -> dict[str, str]:
    """What was in the form with this address when it was sent back. It is shown once."""
    session = context.request.session
    return session.pop(ENTERED)[1] if session.get(ENTERED, [""])[0] == unquote(action) else {}
