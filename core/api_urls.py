from core.endpoints import Jobs, Tokens, Users
from core.web.api import Router

urlpatterns = Router(users=Users, tokens=Tokens, jobs=Jobs).urls
