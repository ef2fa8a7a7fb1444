/* Gathers the __shared__ variables, so that the emulator can spoil them before each block. */
SECTIONS {
  .emulated_shared : {
    emulated_shared_begin = .;
    *(.bss.*B15emulated_shared*)
    emulated_shared_end = .;
  }
} INSERT AFTER .data;
