"""scikit-learn's estimator conventions, without depending on it."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partialmethod, wraps
from typing import Any, Self, TypeVar, cast

from rtsnn.errors import InputError

Method = TypeVar("Method", bound=Callable[..., Any])

_SYNONYMS = {"examples": "X", "labels": "y"}
_ROUTED = ("fit", "partial_fit", "predict", "predict_proba", "score")


class NotFittedError(InputError, AttributeError):
    """The classifier has learnt nothing yet. As in scikit-learn, its fitted attributes are then absent."""

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, ()


def not_fitted() -> NotFittedError:
    """It is scikit-learn's error too, in any program that has imported that and so could catch it."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    kind = _joined(theirs) if theirs else NotFittedError
    return kind("the classifier has learnt nothing yet; fit it, teach it or load a model first")


@cache
def _joined(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {})


def with_synonyms(method: Method) -> Method:
    """Let the arguments `X` and `y` be passed as `examples` and `labels` too."""

    @wraps(method)
    def renaming(*arguments: Any, **named: Any) -> Any:
        renamed = {_SYNONYMS.get(name, name): value for name, value in named.items()}
        if len(renamed) < len(named):
            raise TypeError("examples is another name for X, and labels for y; give each once")
        return method(*arguments, **renamed)

    return cast(Method, renaming)


class Estimator:
    """A classifier whose constructor stores its arguments unchanged, under their own names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"unknown parameter {min(unknown)!r}; choose from {', '.join(self.get_params())}")
        vars(self).update(params)
        return self

    def get_metadata_routing(self) -> Any:
        """Which of each method's other arguments a meta-estimator should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):  # scikit-learn's `clone` copies it under this name
            return get_routing_for_object(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED:
            for name in inspect.signature(getattr(self, method)).parameters.keys() - _SYNONYMS.values():
                getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def _request(self, method: str, **aliases: bool | str | None) -> Self:
        routing = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in getattr(routing, method).requests:
                raise TypeError(f"{method} takes no argument {name!r}")
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    set_fit_request = partialmethod(_request, "fit")
    set_partial_fit_request = partialmethod(_request, "partial_fit")
    set_predict_request = partialmethod(_request, "predict")
    set_predict_proba_request = partialmethod(_request, "predict_proba")
    set_score_request = partialmethod(_request, "score")

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(three_d_array=True),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")
