import { loadService } from '../agents/service.js';
import { slackAppsIn } from '../channels/slack/api.js';
import { UserError } from '../core/errors.js';
import { printJson } from './client/screen.js';

/** Slack takes this many characters for an app's name. */
const NAME_LENGTH = 35;

/** Prints what Slack makes an app from. The tokens do not exist yet, so no variable has to be set. */
export async function slackManifest(options: { manifest: string }): Promise<void> {
  const { service } = await loadService(options.manifest, 'install');
  const [app] = slackAppsIn(service.agents[0]?.notifications ?? []);
  const { publicUrl } = service.network;
  const isPublic = publicUrl?.startsWith('https://') && !publicUrl.endsWith('.invalid');
  const socketMode = app?.socketMode ?? !isPublic;
  if (!socketMode && !isPublic) {
    throw new UserError(
      `${app?.name} has a signing_secret, so Slack must reach this service. Set network.public_url to an https:// address, or use app_token for Socket Mode.`,
    );
  }
  const name = service.name.replace(/[^\w.-]/g, '-').slice(0, NAME_LENGTH);
  printJson({
    display_information: {
      name,
      description: 'Asks for approvals and answers on behalf of agents.',
    },
    features: {
      bot_user: { display_name: name.toLowerCase(), always_online: false },
      // Direct messages are shown in this tab.
      app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: true },
    },
    // The two that read are for `holdpoint doctor`, to see that the app is in its channel.
    oauth_config: { scopes: { bot: ['chat:write', 'channels:read', 'groups:read'] } },
    settings: {
      interactivity: {
        is_enabled: true,
        ...(!socketMode && { request_url: `${publicUrl}/slack/events` }),
      },
      socket_mode_enabled: socketMode,
      org_deploy_enabled: false,
      token_rotation_enabled: false,
    },
  });
}
