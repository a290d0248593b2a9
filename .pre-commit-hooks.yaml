- id: shellguard
  name: ShellGuard
  description: Finds risky or mangled shell code in Markdown files and scripts.
  entry: shellguard scan
  language: python
  require_serial: true
  types_or: [markdown, mdx, sh, bash, zsh, ksh, dash, ash, fish]
