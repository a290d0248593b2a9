"""The public registries."""

# Each ecosystem's public registry, with the hosts that its downloads come from.
DEFAULT_HOSTS = {
    "npm": ("registry.npmjs.org",),
    "yarn": ("registry.yarnpkg.com", "repo.yarnpkg.com"),
    "pypi": ("pypi.org", "files.pythonhosted.org"),
    "conda": ("conda.anaconda.org", "repo.anaconda.com"),
    "crates": ("index.crates.io", "static.crates.io"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "rubygems": ("rubygems.org", "index.rubygems.org"),
    "packagist": ("repo.packagist.org", "packagist.org"),
    "maven": ("repo.maven.apache.org", "repo1.maven.org"),
    "gradle": (
        "repo.maven.apache.org",
        "plugins.gradle.org",
        "plugins-artifacts.gradle.org",
        "services.gradle.org",
    ),
    "nuget": ("api.nuget.org",),
}
