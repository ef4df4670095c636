from core.api import Router
from core.endpoints import Jobs, Tokens, Users

urlpatterns = Router(users=Users, tokens=Tokens, jobs=Jobs).urls
