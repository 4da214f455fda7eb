"""Every public name shows what it takes and gives, in `help()`, in editors and in `dir()`."""

import inspect
import re
import subprocess
import sys

import pytest

import infotheory as it
import maxent as me
from maxent.continuous.result import IntegerDistribution, RealDistribution
from maxent.distributions.result import FiniteDistribution
from maxent.language.constraints import Expectation
from maxent.language.expressions import Expression

MODULES = [it, it.plot, me, me.families, me.plot]
RESULTS = [FiniteDistribution, IntegerDistribution, RealDistribution, Expectation, Expression]


def is_ours(member):
    return (getattr(member, "__module__", None) or "").partition(".")[0] in ("infotheory", "maxent")


def public_callables():
    exported = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in MODULES
        for name in module.__all__
    }
    found = {name: member for name, member in exported.items() if callable(member)}
    classes = [member for member in found.values() if inspect.isclass(member)] + RESULTS
    for owner in classes:
        for name, method in inspect.getmembers(owner, inspect.isroutine):
            # scikit-learn makes the `set_fit_request` methods.
            if is_ours(method) and not name.startswith("_") and not name.endswith("_request"):
                found[f"{owner.__module__}.{owner.__name__}.{name}"] = method
    return {name: member for name, member in found.items() if not _is_exception(member)}


def _is_exception(member):
    return inspect.isclass(member) and issubclass(member, Exception)


PUBLIC = public_callables()


def section(member, title):
    found = re.search(
        rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", inspect.getdoc(member), re.M | re.S
    )
    return found[1] if found else ""


def parameters_of(member):
    return [p for p in inspect.signature(member).parameters.values() if p.name != "self"]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_each_parameter_and_no_other(name):
    headings = re.findall(r"^(\S.*?) : ", section(PUBLIC[name], "Parameters"), re.M)
    described = [word.lstrip("*") for heading in headings for word in heading.split(", ")]
    assert sorted(described) == sorted(p.name for p in parameters_of(PUBLIC[name]))
    assert "{shared}" not in inspect.getdoc(PUBLIC[name])


@pytest.mark.parametrize("name", [name for name in PUBLIC if not inspect.isclass(PUBLIC[name])])
def test_the_docstring_says_what_is_returned(name):
    gives_nothing = inspect.signature(PUBLIC[name]).return_annotation == "None"
    assert gives_nothing or section(PUBLIC[name], "Returns")


@pytest.mark.parametrize("name", PUBLIC)
def test_the_signature_has_real_types(name):
    signature = inspect.signature(PUBLIC[name])
    for parameter in parameters_of(PUBLIC[name]):
        assert parameter.annotation not in ("Any", parameter.empty), parameter
        assert "Unpack" not in str(parameter.annotation)
    assert signature.return_annotation != "Any"


def test_dir_lists_the_names_that_have_not_been_loaded():
    program = """if True:
        import sys, infotheory as it, maxent as me
        print([set(m.__all__) - set(dir(m)) for m in (it, me)], "sklearn" in sys.modules)
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == "[set(), set()] False"
