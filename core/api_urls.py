from core.endpoints.jobs import Jobs
from core.endpoints.tokens import Tokens
from core.endpoints.users import Users
from core.web.api import Router

urlpatterns = Router(users=Users, tokens=Tokens, jobs=Jobs).urls
