if has_cuda
  executable('gpu_transform', 'gpu_transform.cpp', dependencies: [tesseral_dep, json, cuda_runtime])
endif
