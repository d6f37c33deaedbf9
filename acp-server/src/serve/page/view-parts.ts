// What the page borrows from the chat view, whose components are not among shared-core's exports.
export { type Shown, Viewer } from "../../../../shared-core/src/chat-view/frame/viewer.tsx";
export { mountChat } from "../../../../shared-core/src/chat-view/main.tsx";
export {
  CopyButton,
  Disclosure,
  focusOnMount,
  IconButton,
  usePaging,
} from "../../../../shared-core/src/chat-view/ui/controls.tsx";
export { Icon, type IconName } from "../../../../shared-core/src/chat-view/ui/icon.tsx";
