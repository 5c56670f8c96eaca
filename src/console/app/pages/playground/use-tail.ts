import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PX = 40;

/** Props that keep a scrolling element at its end as it grows, unless the reader has scrolled back. */
export function useTail<Scroller extends HTMLElement>(): {
  ref: RefObject<Scroller | null>;
  onScroll(): void;
} {
  const ref = useRef<Scroller>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop, clientHeight, scrollHeight } = ref.current as Scroller;
    isAtEnd.current = scrollTop + clientHeight > scrollHeight - NEAR_PX;
  };
  return { ref, onScroll };
}
