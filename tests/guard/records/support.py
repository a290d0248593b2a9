from tests.support.state import stored as stored
