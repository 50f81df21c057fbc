"""Checks the output for a `BasketFeed` against the plain model of baskets, and brute force."""

from copy import deepcopy
from dataclasses import dataclass

from tests.faults.checker import Checker, Rules
from tests.naive_baskets import TAKEN, Model

_GAP_MS = 150


@dataclass(frozen=True)
class BasketRules(Rules):
    """An order is a session too. A tombstone has its id in a header."""

    basket: str = "order"
    basket_gap: str = f"{_GAP_MS}ms"
    id: str = "line || header('line')"
    delete_when: str = "deleted"

    def model(self):
        return self.applied_to(Model(by_value=True, gap=_GAP_MS, by_id=True))

    def applied_to(self, model):
        model.length, model.span = (None, self.span) if self.span else (self.window, None)
        model._expire()
        return model


class BasketChecker(Checker):
    """A reset does not say whether it brings new settings. So a key has a model for each revision
    that fits its messages so far."""

    def _check_size(self, account, message):
        sizes = {model.size for _, model in self._advance(account, message)}
        assert message["size"] in sizes, "size"

    def _compare(self, account, message):
        published = (account.table, message["min_count"], message["limited"])
        self.compared += 1
        models = self._advance(account, message)
        if message["reset"]:
            models = models + [
                (later, self.revisions[later].applied_to(deepcopy(model)))
                for revision, model in models
                for later in range(revision + 1, len(self.revisions))
            ]
        account.models = [
            (revision, model)
            for revision, model in models
            if model.size == message["size"]
            and published == self.revisions[revision].table(model.baskets)
        ]
        assert account.models, "the table differs from brute force"
        account.revision = max(revision for revision, _ in account.models)

    def _advance(self, account, message):
        account.models = account.models or list(enumerate(each.model() for each in self.revisions))
        for _, model in account.models:
            for event in self.feed.events[message["key"]][model.seq : message["seq"]]:
                assert model.add(event) == TAKEN
        return account.models
