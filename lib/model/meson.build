model_needs = [config_dep, decode_dep, preproc_dep, runtime_dep]
model_lib = static_library('nnpipe-model',
  'batch.cpp',
  'decoder_settings.cpp',
  'extra_inputs.cpp',
  'input_checks.cpp',
  'input_plan.cpp',
  'input_quantization.cpp',
  'input_range.cpp',
  'model.cpp',
  'model_loading.cpp',
  'model_probes.cpp',
  'output_steps.cpp',
  'ports.cpp',
  'postprocessor.cpp',
  dependencies: model_needs,
  override_options: cold_options,
)
model_dep = declare_dependency(link_with: model_lib, dependencies: model_needs)
