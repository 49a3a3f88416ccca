# The module has a copy of the Python package, so that the two are always of one release.
package_files = []
foreach name : [
  '__init__', '_grids', '_host', '_labels', '_messages', '_model', '_native', '_newest',
  '_pipeline', '_reader', '_results', '_runner', '_scripting',
]
  package_files += fs.copyfile(meson.project_source_root() / 'python' / 'nnpipe' / name + '.py',
    install: true,
    install_dir: user_code_install_dir / 'nnpipe',
  )
endforeach
alias_target('user-code-package', package_files)
