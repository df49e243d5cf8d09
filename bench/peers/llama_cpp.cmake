# Included in llama.cpp's build: its kernels are compiled for this host, and what only its tools need is left out.
set(GGML_NATIVE ON)
set(LLAMA_BUILD_COMMON OFF)
set(LLAVA_BUILD OFF)
