/* How the command's process gets its memory. The library leaves that to whoever owns the process. */
#pragma once

/* Call first. It only changes speed. */
void heap_prefer_huge_pages(void);
